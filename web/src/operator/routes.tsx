import { Navigate, type RouteObject } from "react-router";
import { ChangeHistory } from "../audit/change-history";
import { EndpointList, endpointPages } from "../endpoints";
import { AllMessages, MessageList, messagePages } from "../messages";
import { Guard } from "../session/allowed";
import type { Permission } from "../session/permissions";
import { NoSuchPage } from "../ui/states";
import { AppList } from "./apps/app-list";
import { AppSettings, AppTabs } from "./apps/app-page";
import { EventTypeList } from "./event-types/event-type-list";
import { EventTypePage } from "./event-types/event-type-page";
import { GroupList } from "./groups/group-list";
import { GroupSettings, GroupSources, GroupTabs } from "./groups/group-page";
import { AccessPage } from "./identity";
import { EditInput, NewInput } from "./inputs/input-form";
import { InputList } from "./inputs/input-list";
import { InputPage } from "./inputs/input-page";
import { AuditPage } from "./instance/audit";
import { BrandingPage } from "./instance/branding";
import { OperationsTabs } from "./instance/operational";
import { OutboxPage } from "./instance/outbox";
import { SessionsPage } from "./instance/sessions";
import { TasksPage } from "./instance/tasks";
import { TokensPage } from "./instance/tokens";
import { OverviewPage } from "./overview/overview";
import { EndpointsWithActivity, OperationsPages, OwnerPages } from "./owner";
import { useSections } from "./sections";
import { Shell } from "./shell";
import { NewSource } from "./sources/new-source";
import { SourceEndpoints } from "./sources/source-endpoints";
import { SourceList } from "./sources/source-list";
import { Reconciliation, Rejections } from "./sources/source-logs";
import { SourceSettings, SourceTabs } from "./sources/source-page";
import { SourceSetup } from "./sources/source-setup";

const TO_ENDPOINTS = { index: true, element: <Navigate to="endpoints" replace /> };
const MESSAGES = { path: "messages", element: <MessageList /> };
const ENDPOINTS = { path: "endpoints", element: <EndpointsWithActivity /> };
const OWNER_TABS = [TO_ENDPOINTS, MESSAGES, { path: "history", element: <ChangeHistory /> }];
const OWNED_PAGES = [...endpointPages, ...messagePages];

const APPLICATION: RouteObject[] = [
  { element: <AppTabs />, children: [...OWNER_TABS, ENDPOINTS, { path: "settings", element: <AppSettings /> }] },
  ...OWNED_PAGES,
];

const SOURCE: RouteObject[] = [
  {
    element: <SourceTabs />,
    children: [
      ...OWNER_TABS,
      { path: "endpoints", element: <SourceEndpoints /> },
      { path: "rejections", element: <Rejections /> },
      { path: "reconciliation", element: <Reconciliation /> },
      { path: "setup", element: <SourceSetup /> },
      { path: "settings", element: <SourceSettings /> },
    ],
  },
  ...OWNED_PAGES,
];

const GROUP: RouteObject[] = [
  {
    element: <GroupTabs />,
    children: [
      ...OWNER_TABS,
      ENDPOINTS,
      { path: "sources", element: <GroupSources /> },
      { path: "settings", element: <GroupSettings /> },
    ],
  },
  ...OWNED_PAGES,
];

const OPERATIONS: RouteObject[] = [
  { element: <OperationsTabs />, children: [TO_ENDPOINTS, { path: "endpoints", element: <EndpointList /> }, MESSAGES] },
  ...OWNED_PAGES,
];

const needing = (permission: Permission, children: RouteObject[]): RouteObject => ({
  element: <Guard needs={permission} />,
  children,
});

/** Someone who cannot read the overview starts on the first page that they may open. */
function Start() {
  const first = useSections()[0]?.links[0]?.to ?? "/access";
  return first === "/" ? <OverviewPage /> : <Navigate to={first} replace />;
}

export const ROUTES: RouteObject[] = [
  {
    element: <Shell />,
    children: [
      { index: true, element: <Start /> },
      { path: "access", element: <AccessPage /> },
      needing("read", [
        { path: "messages", element: <AllMessages /> },
        { path: "apps", element: <AppList /> },
        { path: "apps/:ownerId", element: <OwnerPages kind="app" />, children: APPLICATION },
        { path: "event-types", element: <EventTypeList /> },
        { path: "event-types/:name", element: <EventTypePage /> },
        { path: "tasks", element: <TasksPage /> },
      ]),
      needing("readSources", [
        { path: "sources", element: <SourceList /> },
        needing("addOwner", [{ path: "sources/new", element: <NewSource /> }]),
        { path: "sources/:ownerId", element: <OwnerPages kind="source" />, children: SOURCE },
        { path: "groups", element: <GroupList /> },
        { path: "groups/:ownerId", element: <OwnerPages kind="group" />, children: GROUP },
      ]),
      needing("readOutbox", [{ path: "outbox", element: <OutboxPage /> }]),
      needing("readInputs", [
        { path: "inputs", element: <InputList /> },
        { path: "inputs/:inputId", element: <InputPage /> },
        needing("editInput", [
          { path: "inputs/new", element: <NewInput /> },
          { path: "inputs/:inputId/edit", element: <EditInput /> },
        ]),
      ]),
      needing("readAudit", [{ path: "audit", element: <AuditPage /> }]),
      needing("manageTokens", [{ path: "tokens", element: <TokensPage /> }]),
      needing("manageInstance", [
        { path: "operational", element: <OperationsPages />, children: OPERATIONS },
        { path: "sessions", element: <SessionsPage /> },
        { path: "branding", element: <BrandingPage /> },
      ]),
      { path: "*", element: <NoSuchPage /> },
    ],
  },
];
