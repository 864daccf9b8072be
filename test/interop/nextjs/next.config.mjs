/** @type {import('next').NextConfig} */
const nextConfig = {
  serverExternalPackages: ["hookwright"],
  headers: async () => [
    {
      source: "/:path*",
      headers: [
        { key: "Strict-Transport-Security", value: "max-age=63072000" },
        { key: "X-Content-Type-Options", value: "nosniff" },
        { key: "X-Frame-Options", value: "SAMEORIGIN" },
      ],
    },
    {
      // A header that is set here replaces a route's own, so the policy leaves the mount out.
      source: "/((?!webhooks/).*)",
      headers: [{ key: "Content-Security-Policy", value: "default-src 'self'; frame-ancestors 'none'" }],
    },
  ],
};

export default nextConfig;
