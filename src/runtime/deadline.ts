/** Gives the result of `work`, or that of `late` once `timeoutMs` have passed. The work itself is not stopped. */
export function within<Result, Late>(
  timeoutMs: number,
  work: Promise<Result>,
  late: () => Late,
): Promise<Result | Late> {
  let timer: NodeJS.Timeout | undefined;
  const timeUp = new Promise((resolve) => (timer = setTimeout(resolve, timeoutMs))).then(late);
  return Promise.race([work, timeUp]).finally(() => clearTimeout(timer));
}
