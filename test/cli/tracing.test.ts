import { expect, test } from "vitest";
import { otlpProtocolOf } from "../../src/cli/server/tracing.js";

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector.example:4318" };
const GRPC = { OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };

test.each([
  [{}, null],
  [{ OTEL_SERVICE_NAME: "hooks", OTEL_EXPORTER_OTLP_ENDPOINT: " ", ...GRPC }, null],
  [{ ...ENDPOINT, ...GRPC, OTEL_SDK_DISABLED: "TRUE" }, null],
  [{ ...ENDPOINT, ...GRPC, OTEL_TRACES_EXPORTER: "none" }, null],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: "false" }, "http/protobuf"],
  [{ OTEL_TRACES_EXPORTER: "otlp" }, "http/protobuf"],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "https://collector.example/v1/traces" }, "http/protobuf"],
  [{ ...ENDPOINT, ...GRPC, OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: "http/json" }, "http/json"],
])("the variables %j ask for the protocol %s", (env, protocol) => {
  expect(otlpProtocolOf(env)).toBe(protocol);
});

test.each([
  [{ ...ENDPOINT, ...GRPC }, /OTEL_EXPORTER_OTLP_PROTOCOL.*gRPC.*4318/],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "collector.example:4318" }, /OTEL_EXPORTER_OTLP_ENDPOINT.*http:\/\//],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: "zipkin" }, /OTEL_TRACES_EXPORTER.*otlp or none/],
])("the variables %j are refused by name", (env, message) => {
  expect(() => otlpProtocolOf(env)).toThrow(message);
});
