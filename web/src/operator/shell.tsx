import { LogOut, Menu, X } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, NavLink, useLocation } from "react-router";
import icon from "../icon.svg";
import { Allowed } from "../session/allowed";
import { SERVER } from "../session/place";
import { useSession } from "../session/session";
import { signOut } from "../session/token";
import { Button } from "../ui/button";
import { ConfirmButton } from "../ui/dialog";
import { Main, SkipToMain } from "../ui/main";
import { ThemeSwitch } from "../ui/theme";
import { Identity } from "./identity";
import { GlobalSearch } from "./search";
import { useSections } from "./sections";

const SIGN_OUT = {
  title: "Sign out?",
  body: "You need to sign in again to come back, and what you have not saved is lost.",
  submit: "Sign out",
  onConfirm: () => signOut(),
};

export function Shell() {
  const { version } = useSession();
  const sections = useSections();
  const { pathname } = useLocation();
  const [menuOpen, setMenuOpen] = useState(false);

  // biome-ignore lint/correctness/useExhaustiveDependencies: it is to run on each new page
  useEffect(() => setMenuOpen(false), [pathname]);

  return (
    <div className="shell">
      <header className="topbar">
        <SkipToMain className="skip" />
        <Link to="/" className="wordmark" aria-label="Hookwright">
          <img src={icon} alt="" width={24} height={24} />
          <span>Hookwright</span>
        </Link>
        <Allowed to="read">
          <GlobalSearch />
        </Allowed>
        <span className="menu-button">
          <Button
            icon={menuOpen ? X : Menu}
            aria-label="Menu"
            aria-expanded={menuOpen}
            onClick={() => setMenuOpen(!menuOpen)}
          />
        </span>
      </header>
      <nav className={menuOpen ? "sidebar open" : "sidebar"} aria-label="Main">
        {sections.map(({ heading, links }) => (
          <div key={heading}>
            {heading && <p>{heading}</p>}
            {links.map(({ to, label, Icon }) => (
              <NavLink key={to} to={to} end={to === "/"}>
                <Icon />
                {label}
              </NavLink>
            ))}
          </div>
        ))}
        <footer className="row spread">
          <Identity />
          <ThemeSwitch />
          {!SERVER.hostSignIn && (
            <ConfirmButton variant="ghost" small icon={LogOut} confirm={SIGN_OUT}>
              Sign out
            </ConfirmButton>
          )}
          <p>Version {version}</p>
        </footer>
      </nav>
      <Main />
    </div>
  );
}
