import { defineConfig } from "vitest/config";

// A test's hook removes a whole node_modules folder.
export default defineConfig({
  test: { include: ["test/install/*.test.ts"], testTimeout: 20 * 60_000, hookTimeout: 5 * 60_000 },
});
