import { expect, test } from "vitest";
import { makeCertificate } from "../support/certificate.js";
import { launch, ROOT } from "../support/cli.js";
import { sqliteFile } from "../support/database.js";
import { startSmtp } from "../support/mail.js";

// Only a new process can be made to trust a certificate. It takes the CommonJS build, which is the one that Jest gets.
const HOST = `
  const { Hookwright } = require(process.env.ROOT + "dist/commonjs/index.cjs");
  const loaded = () => Object.keys(require.cache).some((path) => path.includes("/nodemailer/"));
  Hookwright.open({ ...JSON.parse(process.env.OPTIONS), resolver: async () => ["127.0.0.1"] }).then(async (hooks) => {
    await hooks.operations.endpoints.create({ kind: "email", config: { to: "oncall@ops.example" } });
    await hooks.drain(20_000);
    const before = loaded();
    const app = await hooks.apps.create({ name: "Acme" });
    await hooks.endpoints.create(app.id, { kind: "poller" });
    await hooks.drain(20_000);
    console.log(JSON.stringify([before, loaded()]));
    await hooks.close();
  });`;

test.each(["smtp", "smtps"])(
  "%s:// signs in over TLS, with a client that is loaded at the first mail",
  async (scheme) => {
    const { key, cert, path } = makeCertificate("mail.example", "ec");
    const smtp = await startSmtp({ key, cert, secure: scheme === "smtps" });
    const smtpUrl = `${scheme}://me:p%40ss@mail.example:${smtp.port}`;
    const options = { ...smtp.options, smtpUrl, database: sqliteFile() };
    const env = { ROOT, OPTIONS: JSON.stringify(options), NODE_EXTRA_CA_CERTS: path };
    const { code, stdout, stderr } = await launch(process.execPath, ["--input-type=commonjs", "-e", HOST], { env })
      .exited;
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout)).toEqual([false, true]);
    expect(smtp.logins).toEqual([{ username: "me", password: "p@ss", secure: true }]);
    expect(smtp.mails).toMatchObject([{ subject: "[Hookwright] An endpoint was added" }]);
  },
);
