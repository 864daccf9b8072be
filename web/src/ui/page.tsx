import { CircleAlert, CircleCheck, Info, TriangleAlert } from "lucide-react";
import { Fragment, type ReactNode, useEffect, useRef } from "react";
import { Link, NavLink, useLocation } from "react-router";
import { IS_PORTAL } from "../session/place";
import { Breakable } from "./breakable";

export interface Crumb {
  label: string;
  to: string;
}

/** Every page has this header, which also sets the title of the browser's tab. */
export function PageHeader(props: {
  title: string;
  /** The breadcrumbs: links to the pages above this one. */
  crumbs?: Crumb[];
  badges?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
}) {
  const { title, crumbs = [], badges, description, actions } = props;
  useEffect(() => {
    document.title = `${title} · ${IS_PORTAL ? "Webhooks" : "Hookwright"}`;
  }, [title]);
  return (
    <header className="page-header">
      {crumbs.length > 0 && (
        <nav className="crumbs" aria-label="Breadcrumbs">
          {crumbs.map(({ label, to }) => (
            <Link key={`${to} ${label}`} to={to}>
              {label}
            </Link>
          ))}
        </nav>
      )}
      <div className="page-title">
        <div>
          <div className="row">
            <h1>
              <Breakable text={title} />
            </h1>
            {badges}
          </div>
          {description && <div className="description">{description}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
    </header>
  );
}

/** Each tab has its own address. `end` keeps a tab from also matching those below it. */
export function Tabs({ tabs, label = "Sections" }: { tabs: (Crumb & { end?: boolean })[]; label?: string }) {
  const row = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  // scrollIntoView is avoided, because it would also scroll a page that frames the portal.
  // biome-ignore lint/correctness/useExhaustiveDependencies: the current tab follows from the address
  useEffect(() => {
    const current = row.current?.querySelector<HTMLElement>("[aria-current]");
    if (row.current && current)
      row.current.scrollLeft = current.offsetLeft - (row.current.clientWidth - current.offsetWidth) / 2;
  }, [pathname]);
  return (
    <nav ref={row} className="tabs" aria-label={label}>
      {tabs.map(({ label, to, end }) => (
        <NavLink key={to} to={to} end={end}>
          {label}
        </NavLink>
      ))}
    </nav>
  );
}

/** `flush` drops the padding, for a table or a list. */
export function Card(props: {
  title?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  flush?: boolean;
  children?: ReactNode;
}) {
  const { title, description, actions, flush, children } = props;
  return (
    <section className="card">
      {(title || actions) && (
        <header>
          <div>
            {title && <h2>{title}</h2>}
            {description && <p className="muted">{description}</p>}
          </div>
          {actions && <div className="row">{actions}</div>}
        </header>
      )}
      {children && (flush ? children : <div className="card-body stack">{children}</div>)}
    </section>
  );
}

/** Shows a list of names and values. An entry that is false is left out. */
export function Facts({ facts }: { facts: (readonly [name: string, value: ReactNode] | false | null | undefined)[] }) {
  return (
    <dl className="facts">
      {facts.map(
        (fact) =>
          fact && (
            <Fragment key={fact[0]}>
              <dt>{fact[0]}</dt>
              <dd>{fact[1] ?? <span className="muted">–</span>}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

const ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Notice(props: { tone?: keyof typeof ICONS; action?: ReactNode; children: ReactNode }) {
  const { tone = "info", action, children } = props;
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon />
      <div>{children}</div>
      {action}
    </div>
  );
}
