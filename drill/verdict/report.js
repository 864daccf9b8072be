import { refusedToStart } from "./audit.js";
import { levelOf } from "./levelling.js";

const EXAMPLES = 5;

const whole = (count) => count.toLocaleString("en");
const row = (name, value) => `  ${name.padEnd(30)}${value}`;

function trafficRows({ events, arrivals, handled, superseded, exits, least }) {
  const count = (test) => whole(Object.values(events).filter(test).length);
  const successes = arrivals.filter(({ success }) => success);
  const firsts = new Set(successes.map(({ target, event }) => `${target} ${event}`)).size;
  const byRoute = Object.keys(least).map(
    (name) => `${name} ${count(({ route, outcome }) => route === name && outcome === "acknowledged")}`,
  );
  return [
    row("acknowledged", `${count(({ outcome }) => outcome === "acknowledged")} (${byRoute.join(", ")})`),
    row(
      "rolled back or half sent",
      count(({ outcome }) => outcome === "withdrawn"),
    ),
    row("requests at the receiver", whole(arrivals.length)),
    row("first successes, and repeats", `${whole(firsts)}, ${whole(successes.length - firsts)}`),
    row("handlers' commits", whole(handled.length)),
    row("superseded", whole(Object.values(superseded).flat().length)),
    row("starts refused in an outage", exits.filter(refusedToStart).length),
  ];
}

function faultRows({ faults }, fullDisk) {
  return Object.entries(faults).map(([kind, { skipped, tried, effective }]) => {
    if (skipped) return row(kind, `SKIPPED: ${skipped}`);
    return row(kind, `${whole(effective)} of ${whole(tried)}${kind === "full-disk" ? `, by ${fullDisk}` : ""}`);
  });
}

function sampleRows({ samples }) {
  return Object.entries(samples).map(([name, series]) => {
    const cells = levelOf(series).thirds.map((value) => value?.toFixed(1).padStart(8));
    return row(name, `${cells.join("")}  ${series.unit}`);
  });
}

function verdictRows(findings) {
  if (findings.length === 0) return ["PASSED"];
  return [...new Set(findings.map(({ rule }) => rule))].flatMap((rule) => {
    const details = findings.filter((each) => each.rule === rule).map(({ detail }) => `  ${detail}`);
    return [`FAILED: ${rule} (${whole(details.length)})`, ...details.slice(0, EXAMPLES)];
  });
}

export function report({ version, fullDisk, loadSeconds, settleSeconds, ledger }, findings) {
  const samples = sampleRows(ledger);
  return [
    `\n${version}: ${loadSeconds.toFixed(0)} s of load, and ${settleSeconds.toFixed(0)} s to settle`,
    ...trafficRows(ledger),
    "Faults that took effect",
    ...faultRows(ledger, fullDisk),
    ...(samples.length > 0 ? ["Medians of each third", ...samples] : []),
    ...verdictRows(findings),
  ].join("\n");
}
