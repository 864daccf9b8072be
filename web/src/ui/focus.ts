const nameOf = (element: Element): string | null =>
  element.getAttribute("aria-label") ?? element.getAttribute("name") ?? element.textContent;

/**
 * Keeps the keyboard's place when the focused control is removed or disabled. The focus goes to the control that has
 * replaced it, or else to the nearest part of the page that held it, from where Tab goes on.
 */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  addEventListener("focusin", (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  });

  new MutationObserver(() => {
    const [lost, ...around] = path;
    if (!lost || (lost.isConnected && !lost.matches(":disabled"))) return;
    // A framed portal must not take the focus from the page around it.
    if (!document.hasFocus() || ![document.body, lost].includes(document.activeElement as HTMLElement)) return;
    const holder = around.find((element) => element.isConnected && !element.matches(":disabled"));
    if (!holder) return;
    const twins = [...holder.querySelectorAll<HTMLElement>(`${lost.localName}:enabled`)].filter(
      (other) => nameOf(other) === nameOf(lost),
    );
    // In a list, a control of the same name is another item's.
    const twin = twins.length === 1 && !around.some((part) => part.matches("tr, li, .pairs")) && twins[0];
    const next = twin || holder.querySelector("main") || holder;
    if (!twin && !next.hasAttribute("tabindex")) next.tabIndex = -1;
    next.focus({ preventScroll: true });
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled"] });
}
