import type { Logger } from "../../runtime/logger.js";
import { isTracing } from "../../runtime/tracing.js";
import { settingError } from "../../settings.js";
import type { Environment } from "../environment.js";

export type OtlpProtocol = "http/protobuf" | "http/json";

/** Gives the first of the variables that is set, with its name. By OpenTelemetry's rules an empty one is unset. */
function firstSet(env: Environment, ...names: string[]): { name: string; value: string } | undefined {
  return names.map((name) => ({ name, value: env[name]?.trim() ?? "" })).find(({ value }) => value !== "");
}

const otlpSetting = (env: Environment, setting: string): ReturnType<typeof firstSet> =>
  firstSet(env, `OTEL_EXPORTER_OTLP_TRACES_${setting}`, `OTEL_EXPORTER_OTLP_${setting}`);

/**
 * Says how the environment asks for spans to be exported, or gives null if it does not. It refuses what the SDK would
 * silently replace with a default.
 */
export function otlpProtocolOf(env: Environment): OtlpProtocol | null {
  const exporter = firstSet(env, "OTEL_TRACES_EXPORTER")?.value.toLowerCase();
  if (exporter === "none" || env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true") return null;
  if (exporter !== undefined && exporter !== "otlp") throw settingError("OTEL_TRACES_EXPORTER", "must be otlp or none");
  const endpoint = otlpSetting(env, "ENDPOINT");
  if (!endpoint && !exporter) return null;
  const protocol = otlpSetting(env, "PROTOCOL") ?? { name: "", value: "http/protobuf" };
  if (protocol.value !== "http/protobuf" && protocol.value !== "http/json") {
    throw settingError(
      protocol.name,
      "must be http/protobuf or http/json, since Hookwright does not speak gRPC. Use the collector's HTTP port, which is usually 4318, or set OTEL_TRACES_EXPORTER=none",
    );
  }
  if (endpoint && !(/^https?:\/\//i.test(endpoint.value) && URL.canParse(endpoint.value)))
    throw settingError(endpoint.name, "must be a URL that starts with http:// or https://");
  return protocol.value;
}

/**
 * Starts exporting spans if the standard `OTEL_*` variables ask for that, and otherwise loads nothing. It resolves to a
 * function that sends what is left, to be called last at shutdown.
 */
export async function startTracing(env: Environment, log: Logger): Promise<() => Promise<void>> {
  // An SDK that was preloaded with `node --import` obeys the same variables, and gets the spans already.
  const protocol = isTracing() ? null : otlpProtocolOf(env);
  return protocol ? (await import("./otlp.js")).exportSpans(protocol, log) : async () => {};
}
