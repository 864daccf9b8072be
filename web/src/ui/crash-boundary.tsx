import { Component, type ReactNode } from "react";
import { ErrorState } from "./states";

/**
 * Shows an error in place of a section that has crashed, or whose code cannot be fetched because the server was
 * upgraded.
 */
export class CrashBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error): { error: Error } {
    return { error };
  }

  override render(): ReactNode {
    const { error } = this.state;
    return error ? <ErrorState error={error} onRetry={() => location.reload()} /> : this.props.children;
  }
}
