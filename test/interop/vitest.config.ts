import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/interop/*.test.ts"],
    globalSetup: "test/interop/run-folder.ts",
    // The first run downloads Kafka, and downloads and compiles each language's client.
    testTimeout: 20 * 60_000,
    hookTimeout: 10 * 60_000,
    // A consumer group waits for a dead member's session to end before it reads on.
    expect: { poll: { timeout: 120_000, interval: 100 } },
    // A file may run a JVM or an Erlang machine of its own.
    maxWorkers: 2,
    // An AWS client that has no keys would otherwise look for some at the metadata address.
    env: { AWS_EC2_METADATA_DISABLED: "true" },
  },
});
