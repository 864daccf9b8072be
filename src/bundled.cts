// package.json leads here under the `react-server` condition, unless Node itself is loading the package. A bundler would
// otherwise fail on a WebAssembly file or a broker's client, with an error that does not say what to do.
function refuse(): never {
  throw new Error(
    'Hookwright starts threads from its own files, so it cannot be bundled. In Next.js, add serverExternalPackages: ["hookwright"] to next.config, and use the Node.js runtime.',
  );
}

// The bundler cannot list these exports, so it reports this error and not a missing export.
export = refuse();
