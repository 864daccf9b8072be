import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert, Inbox, type LucideIcon, RotateCw, SearchX } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import { Button, LinkButton } from "./button";
import { Card, Notice, PageHeader } from "./page";

/** Stands in for an empty list: it says what would be here, and how to get the first one. */
export function Empty(props: { icon?: LucideIcon; title: string; action?: ReactNode; children?: ReactNode }) {
  const { icon: Icon = Inbox, title, action, children } = props;
  return (
    <div className="empty">
      <span className="empty-icon">
        <Icon />
      </span>
      <strong>{title}</strong>
      {children && <div className="muted">{children}</div>}
      {action && <div className="row">{action}</div>}
    </div>
  );
}

export function Loading({ rows = 4 }: { rows?: number }) {
  return (
    <div className="loading" role="status" aria-label="Loading">
      {[...Array(rows).keys()].map((row) => (
        <span key={row} />
      ))}
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: Error; onRetry?: () => unknown }) {
  const missing = error instanceof ApiError && error.status === 404;
  const retry = (
    <Button icon={RotateCw} onClick={() => onRetry?.()}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Empty
        icon={missing ? SearchX : CircleAlert}
        title={missing ? "Not found" : "This could not be loaded"}
        action={onRetry && !missing && retry}
      >
        {error.message}
      </Empty>
    </div>
  );
}

/** Shows the loading and error states of a read. If a reload fails, the earlier data stays, with a warning. */
export function Loaded<T>(props: { result: UseQueryResult<T>; rows?: number; children(data: T): ReactNode }) {
  const { data, error, refetch } = props.result;
  const gone = error instanceof ApiError && error.status === 404;
  if (error && (gone || data === undefined)) return <ErrorState error={error} onRetry={refetch} />;
  if (data === undefined) return <Loading rows={props.rows} />;
  return (
    <>
      {error && <Notice tone="warn">This may be out of date. {error.message}</Notice>}
      {props.children(data)}
    </>
  );
}

export function NoSuchPage() {
  return (
    <>
      <PageHeader title="Page not found" />
      <Card flush>
        <Empty
          icon={SearchX}
          title="Nothing is at this address"
          action={<LinkButton to="/">Go to the start</LinkButton>}
        />
      </Card>
    </>
  );
}
