interface CurlRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body: Uint8Array;
}

/** Single quotes work in any POSIX shell, where nothing between them is special. */
const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

// Linux refuses a longer argument, and printf is built into the shell.
const MAX_ARGUMENT_BYTES = 100_000;
// A terminal acts on control characters when they are pasted, whatever the quoting.
const CONTROL = /\p{Cc}/gu;
const SET_BY_CURL = /^(host|content-length|connection|transfer-encoding)$/i;

function plainText(body: Uint8Array): string | undefined {
  try {
    const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(body);
    return body.length > MAX_ARGUMENT_BYTES || text.search(CONTROL) >= 0 ? undefined : text;
  } catch {
    return undefined;
  }
}

function printfFormat(body: Uint8Array): string {
  let format = "";
  for (const byte of body) {
    const char = String.fromCharCode(byte);
    if (char === "\n") format += "\\n";
    else format += byte < 32 || byte > 126 || "%\\'".includes(char) ? `\\${byte.toString(8).padStart(3, "0")}` : char;
  }
  return format;
}

/** Writes a curl command that sends exactly these bytes, whatever they are. */
export function curlCommand({ method, url, headers, body }: CurlRequest): string {
  const argument = (text: string): string => quoted(text.replace(CONTROL, " "));
  const text = plainText(body);
  return [
    ...(text === undefined ? [`printf -- '${printfFormat(body)}' |`] : []),
    `curl --globoff --request ${argument(method)} --url ${argument(url)}`,
    ...Object.entries(headers)
      .filter(([name]) => !SET_BY_CURL.test(name))
      // curl would read a header that starts with @ as the name of a file.
      .map(([name, value]) => `--header ${argument(`${name.replace(/^@+/, "")}: ${value}`)}`),
    text === undefined ? "--data-binary @-" : `--data-raw ${quoted(text)}`,
  ].join(" \\\n  ");
}
