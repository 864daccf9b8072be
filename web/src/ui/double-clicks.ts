/**
 * Makes a double click, or a held Enter, do one thing. By the second click the button may have its opposite meaning, or
 * a dialog may have opened under the pointer.
 */
export function ignoreDoubleClicks(): void {
  let first: EventTarget | null = null;
  const ignore = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onMouseDown = (event: MouseEvent): void => {
    if (event.detail < 2) first = event.target;
    // A second press on the same thing is left alone, since it selects a word.
    else if (event.target !== first) ignore(event);
  };
  const onClick = (event: MouseEvent): void => {
    // Pages are turned quickly on purpose.
    const turnsPage = event.target === first && (first as Element).closest(".pager");
    if (event.detail > 1 && !turnsPage) ignore(event);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.repeat && event.key === "Enter" && (event.target as Element).matches("button, input")) ignore(event);
  };
  addEventListener("mousedown", onMouseDown, true);
  addEventListener("click", onClick, true);
  addEventListener("keydown", onKeyDown, true);
}
