import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { call } from "../api/client";
import type { CatchUpPreview } from "../api/types";
import { useOwnerView } from "../session/owner-view";
import { endpointApi } from "./endpoint";

export interface ReplayProps {
  endpoint: { id: string };
  /** Says whose messages are sent, where the page does not make that plain. */
  scope?: string;
  onStart(taskId: string): void;
}

/** Counts what a catch-up would send. Nothing is cached, since old counts would mislead. */
export function useCatchUpPreview(endpointId: string, since: string | null = null): UseQueryResult<CatchUpPreview> {
  const path = `${endpointApi(useOwnerView(), endpointId)}/catch-up`;
  return useQuery({
    queryKey: [path, since],
    queryFn: ({ signal }) => call<CatchUpPreview>("POST", path, { body: { dryRun: true, since }, signal }),
    staleTime: 0,
    gcTime: 0,
  });
}
