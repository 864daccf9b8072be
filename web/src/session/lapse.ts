import { signal } from "../ui/signal";

/**
 * Says whether the server has refused the token while a form had unsaved changes. The page then stays, and asks for a
 * new token. It is `waiting` once the user has put that question aside.
 */
export const lapse = signal<"none" | "asking" | "waiting">("none");
