import "./endpoints.css";
import type { RouteObject } from "react-router";
import { Guard } from "../session/allowed";
import { Authentication } from "./authentication/authentication";
import { DeletedEndpoint, EndpointAttempts } from "./deliveries";
import { EditEndpoint, NewEndpoint } from "./endpoint-form";
import { EndpointHistory, EndpointPage } from "./endpoint-page";
import { Overview } from "./overview";
import { Secret } from "./secret";
import { Transformation } from "./transformation";

export { EndpointList } from "./endpoint-list";

/** Whole pages below an owner, with their own PageHeader. */
export const endpointPages: RouteObject[] = [
  {
    path: "endpoints/new",
    element: (
      <Guard needs="editEndpoint">
        <NewEndpoint />
      </Guard>
    ),
  },
  {
    path: "endpoints/:endpointId/edit",
    element: (
      <Guard needs="editEndpoint">
        <EditEndpoint />
      </Guard>
    ),
  },
  {
    path: "endpoints/:endpointId",
    element: <EndpointPage Missing={DeletedEndpoint} />,
    children: [
      { index: true, element: <Overview /> },
      { path: "attempts", element: <EndpointAttempts /> },
      { path: "secret", element: <Secret /> },
      { path: "authentication", element: <Authentication /> },
      { path: "transformation", element: <Transformation /> },
      { path: "history", element: <EndpointHistory /> },
    ],
  },
];
