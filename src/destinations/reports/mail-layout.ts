import { type Link, oneLine, type Report, type ReportItem } from "./report.js";
import type { Mail } from "./smtp.js";

/** Whom a mail is shown to be from. `logo` is a `data:` URL, and `color` is `#rrggbb`. */
export interface Brand {
  name: string;
  logo?: string | null | undefined;
  color?: string | null | undefined;
}

const TONES: Record<Report["tone"], string> = { bad: "#b42318", good: "#067647", neutral: "#1f2430" };
const ACCENT = "#4f46e5";
const MUTED = "color:#596070";
/** Many mail programs show no SVG or WebP, so the name alone stands for such a logo. */
const LOGO = /^data:(image\/(png|jpeg|gif));base64,(.+)$/;

const escaped = (text: string): string => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function logoOf({ logo }: Brand): Mail["attachments"] {
  const [, contentType, extension, base64] = LOGO.exec(logo ?? "") ?? [];
  if (!contentType || !base64) return [];
  return [{ cid: "logo", filename: `logo.${extension}`, contentType, content: Buffer.from(base64, "base64") }];
}

const linkHtml = ({ url, label }: Link): string =>
  `<div style="margin-top:6px"><a href="${escaped(url)}" style="color:${ACCENT}">${escaped(label)}</a></div>`;

const itemHtml = ({ name, details, link }: ReportItem): string => `
<div style="margin:12px 0;padding:12px 16px;background:#f6f7f9;border-radius:6px">
<div style="font-weight:600">${escaped(name)}</div>
${details.map((detail) => `<div style="${MUTED}">${escaped(detail)}</div>`).join("\n")}
${link ? linkHtml(link) : ""}
</div>`;

function htmlOf({ title, tone, paragraphs, items, footer }: Report, brand: Brand, hasLogo: boolean): string {
  const logo = hasLogo ? '<img src="cid:logo" alt="" height="28" style="vertical-align:middle;margin-right:10px">' : "";
  return `<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>${escaped(title)}</title></head>
<body style="margin:0;padding:24px 12px;background:#eef0f3;color:#1f2430;font:15px/1.5 system-ui,Arial,sans-serif">
<div style="max-width:540px;margin:0 auto;padding:24px;background:#fff;border-radius:8px;border-top:4px solid ${escaped(brand.color ?? ACCENT)};overflow-wrap:anywhere">
<div style="font-weight:600">${logo}${escaped(brand.name)}</div>
<h1 style="margin:20px 0 12px;font-size:21px;line-height:1.3;color:${TONES[tone]}">${escaped(title)}</h1>
${paragraphs.map((paragraph) => `<p style="margin:12px 0">${escaped(paragraph)}</p>`).join("\n")}
${items.map(itemHtml).join("")}
${footer ? `<p style="margin:20px 0 0;font-size:13px;${MUTED}">${escaped(footer)}</p>` : ""}
</div>
</body>
</html>`;
}

function textOf({ title, paragraphs, items, footer }: Report): string {
  const listed = items.map(({ name, details, link }) =>
    [`- ${name}`, ...details, ...(link ? [`${link.label}: ${link.url}`] : [])].join("\n  "),
  );
  return `${[title, ...paragraphs, ...listed, ...(footer ? [footer] : [])].join("\n\n")}\n`;
}

/** Lays a report out as text and as HTML. The logo is attached, so that opening the mail calls no server. */
export function layOut(report: Report, brand: Brand): Omit<Mail, "id" | "to"> {
  const [name, attachments] = [oneLine(brand.name), logoOf(brand)];
  return {
    senderName: name,
    subject: `[${name}] ${report.title}`,
    text: textOf(report),
    html: htmlOf(report, { ...brand, name }, attachments.length > 0),
    attachments,
  };
}
