import { Monitor, Moon, Sun } from "lucide-react";
import { type CSSProperties, useSyncExternalStore } from "react";
import type { Branding } from "../api/types";
import { historyEntryValue } from "../session/history-entry";
import { IS_PORTAL, stored } from "../session/place";

const choice = stored("localStorage", IS_PORTAL ? "hookwright.portal-theme" : "hookwright.theme");
const system = matchMedia("(prefers-color-scheme: dark)");

/** What the page that embeds the portal has chosen. It is not in storage, because another page may choose otherwise. */
const imposed = IS_PORTAL ? historyEntryValue("portalTheme") : undefined;

/** Each parameter that chooses a theme, with what it chooses. `darkMode` is Svix's. */
const PARAMETERS = [
  ["theme", "light", "light"],
  ["theme", "dark", "dark"],
  ["theme", "system", "system"],
  ["darkMode", "false", "light"],
  ["darkMode", "true", "dark"],
  ["darkMode", "auto", "system"],
] as const;

function imposeFrom(parameters: string): void {
  const given = new URLSearchParams(parameters.slice(1));
  const found = PARAMETERS.find(([name, value]) => given.get(name) === value);
  if (found) imposed?.set(found[2]);
}

const setting = (): string => imposed?.get() ?? choice.get() ?? "system";

const setTheme = (theme: "light" | "dark" | null): void => choice.set(theme);

/** Applies the theme. It must run before the token is taken from the address, since that removes the whole fragment. */
export function restoreTheme(): void {
  const apply = (): void => document.documentElement.setAttribute("data-theme", setting());
  imposeFrom(location.search);
  imposeFrom(location.hash);
  addEventListener("popstate", () => imposeFrom(location.hash));
  apply();
  subscribe(apply);
}

function subscribe(listener: () => void): () => void {
  const stops = [choice.subscribe(listener), imposed?.subscribe(listener)];
  system.addEventListener("change", listener);
  return () => {
    for (const stop of stops) stop?.();
    system.removeEventListener("change", listener);
  };
}

/** Gives the theme in force, for drawing on a canvas, which CSS does not reach. */
export const useTheme = (): string =>
  useSyncExternalStore(subscribe, () => (setting() !== "system" ? setting() : system.matches ? "dark" : "light"));

const THEMES = [
  { value: "light", label: "Light theme", Icon: Sun },
  { value: "dark", label: "Dark theme", Icon: Moon },
  { value: null, label: "System theme", Icon: Monitor },
] as const;

export function ThemeSwitch() {
  const chosen = useSyncExternalStore(choice.subscribe, choice.get);
  if (useSyncExternalStore(subscribe, () => imposed?.get())) return null;
  return (
    <fieldset className="segmented" aria-label="Theme">
      {THEMES.map(({ value, label, Icon }) => (
        <button
          key={label}
          type="button"
          aria-label={label}
          title={label}
          aria-pressed={chosen === value}
          onClick={() => setTheme(value)}
        >
          <Icon />
        </button>
      ))}
    </fieldset>
  );
}

/** Shows the sender's logo for the theme in force. */
export function Logo({ logo, darkLogo }: Pick<Branding, "logo" | "darkLogo">) {
  const source = (useTheme() === "dark" && darkLogo) || logo;
  return source && <img src={source} alt="" />;
}

/**
 * Applies a sender's colour to buttons and tabs, with black or white on it, whichever reads better. Text never takes
 * the colour.
 */
export function brandStyle(color: string | null): CSSProperties {
  if (!color || !/^#[0-9a-f]{6}$/i.test(color)) return {};
  const linear = (at: number): number => {
    const value = Number.parseInt(color.slice(at, at + 2), 16) / 255;
    return value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  };
  const luminance = 0.2126 * linear(1) + 0.7152 * linear(3) + 0.0722 * linear(5);
  return { "--brand": color, "--on-brand": luminance > 0.179 ? "#000" : "#fff" } as CSSProperties;
}
