# The full image has the compiler that better-sqlite3 needs where it finds no prebuilt binary.
FROM node:24-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts && npm rebuild better-sqlite3
COPY . .
# The image runs the server, and so needs no bundled declarations.
RUN npm run build:code && npm run build:web && chmod +x dist/cli/main.js
RUN node scripts/keep-clients.js && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/hookwright && install -d -o node -g node -m 700 /data

ENV NODE_ENV=production HOOKWRIGHT_HOST=0.0.0.0 HOOKWRIGHT_PORT=8071 HOOKWRIGHT_DATABASE=/data/hookwright.db
# The user node, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /data
VOLUME /data
EXPOSE 8071
# The check tries HTTP and HTTPS. It does not verify the certificate, which is for the public name and not for loopback.
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["node", "-e", "const ask = (scheme) => require(scheme).get(`${scheme}://127.0.0.1:${process.env.HOOKWRIGHT_PORT}/api/v1/health`, { rejectUnauthorized: false }, ({ statusCode }) => process.exit(statusCode === 200 ? 0 : 1)); ask('http').on('error', () => ask('https'))"]
ENTRYPOINT ["hookwright"]
CMD ["serve"]
