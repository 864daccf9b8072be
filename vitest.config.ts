import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Installing needs a package registry and minutes of compiling: see `npm run test:install`.
    exclude: ["test/install/**"],
    setupFiles: ["test/support/setup.ts"],
    // Tests wait for conditions, so generous limits cost nothing and keep a slow machine from failing them.
    testTimeout: 60_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
    maxWorkers: 3,
  },
});
