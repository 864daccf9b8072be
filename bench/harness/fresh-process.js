// The process always ends by `exit`, which writes any profile and stops any server that the measure started.
for (const event of ["SIGINT", "SIGTERM", "disconnect"]) process.on(event, () => process.exit(1));

process.once("message", async ({ module, name, input }) => {
  const reply = await import(module)
    .then((exports) => exports[name](input))
    .then(
      (result) => ({ result }),
      (error) => ({ error: error.stack ?? String(error) }),
    );
  process.send(reply, () => process.exit(0));
});
