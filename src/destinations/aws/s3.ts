import { hash } from "node:crypto";
import { invalid } from "../../domain/errors.js";
import { loadClient } from "../client-packages.js";
import { type DestinationKind, defineDestination } from "../destination-kind.js";
import { type AttributeRules, chooseHeaders } from "./attributes.js";
import { ACCESS_PROPERTIES, checkAccess, withRegion } from "./config.js";
import { connect } from "./connect.js";
import { judged, testByReading, translated } from "./errors.js";
import { checkKeyTemplate, MAX_KEY_BYTES, objectKey, PLACEHOLDERS } from "./object-key.js";
import { roleSetup } from "./roles.js";

const BUCKET = /^[a-z\d][\w.-]{1,253}[a-z\d]$/i;
const DEFAULT_KEY = "{id}";
const PRINTABLE = /^[!-~]([ -~]*[!-~])?$/;

/** S3 allows 2 KB of metadata. These limits leave room for each name's prefix, which some stores count. */
const METADATA: AttributeRules = {
  maxCount: 20,
  maxBytes: 1800,
  allows: (name, value) => name !== "content-type" && /^[\w.-]+$/.test(name) && PRINTABLE.test(value),
};

export const s3: DestinationKind = defineDestination({
  kind: "s3",
  title: "Amazon S3",
  config: {
    type: "object",
    properties: {
      bucket: {
        type: "string",
        title: "Bucket",
        description: "The name of a bucket in S3, or in a compatible store.",
        examples: ["acme-webhooks"],
      },
      key: {
        type: "string",
        title: "Object key",
        description: `The name of each message's object, which must contain {id}. It can have ${PLACEHOLDERS}.`,
        default: DEFAULT_KEY,
        examples: ["events/{year}/{month}/{day}/{id}.json"],
        maxLength: MAX_KEY_BYTES / 2,
      },
      ...ACCESS_PROPERTIES,
    },
    required: ["bucket"],
  },
  guarded: true,
  describe: ({ bucket, key = DEFAULT_KEY }) => `s3://${bucket}/${key}`,
  setup: roleSetup,

  check(config, tools) {
    if (!BUCKET.test(config.bucket))
      throw invalid(["config", "bucket"], "must be the name of a bucket, with no s3:// or folder");
    checkKeyTemplate(config.key ?? DEFAULT_KEY);
    checkAccess(withRegion(config), tools);
  },

  async open(config, tools) {
    const { bucket: Bucket, key: template = DEFAULT_KEY } = config;
    const { S3 } = await loadClient("@aws-sdk/client-s3", () => import("@aws-sdk/client-s3"));
    const client = await connect(S3, withRegion(config), tools, {
      forcePathStyle: config.endpointUrl !== undefined,
      // Many compatible stores refuse the SDK's newer checksums. All take Content-MD5, which also satisfies Object Lock.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
      expectContinueHeader: false,
      useArnRegion: false,
      disableS3ExpressSessionAuth: true,
    });
    return {
      async send(message, abortSignal) {
        const { body, contentType } = message;
        const object = {
          Bucket,
          Key: objectKey(template, message),
          Body: body,
          ContentMD5: hash("md5", body, "base64"),
          ContentType: PRINTABLE.test(contentType) ? contentType : "application/octet-stream",
          Metadata: Object.fromEntries(chooseHeaders(message, METADATA)),
        };
        const { ETag } = await client
          .putObject(object, { abortSignal })
          .catch((error: unknown) => Promise.reject(judged(translated(error))));
        // Any web server may answer 200, but only a store gives the object's tag.
        if (!ETag) throw new Error("The server did not answer as S3 does: it gave no ETag.");
        return object.Key;
      },
      // A HEAD request's error has no code, so it could not tell a wrong key from a policy that allows only writing.
      test: (abortSignal) =>
        testByReading(client.listObjectsV2({ Bucket, MaxKeys: 1 }, { abortSignal }).then(({ Name }) => Name)),
    };
  },
});
