import type { Hookwright, Input as Stored } from "hookwright";
import { useApi } from "../../api/queries";
import type { Wire } from "../../api/types";
import { formatCount } from "../../ui/format";

export type Input = Wire<Stored>;
export type InputKind = Awaited<ReturnType<Hookwright["inputs"]["listKinds"]>>[number];

export const INPUTS = "/api/v1/input";
export const INPUT_CRUMB = { label: "Inputs", to: "/inputs" };
export const REFRESH_MS = 5000;
const MAX_COUNTED = 1000;

// Links use the id, because an input may be named "new".
export const inputApi = (id: string): string => `${INPUTS}/${encodeURIComponent(id)}`;
export const inputLink = (id: string): string => `/inputs/${encodeURIComponent(id)}`;

export const useInputKinds = () => useApi<{ data: InputKind[] }>("/api/v1/input-kind");

export const formatLag = ({ lag }: Input): string => (lag === null ? "Unknown" : formatCount(lag));
export const formatRefused = ({ refused }: Input): string => formatCount(refused) + (refused >= MAX_COUNTED ? "+" : "");
