import { Component, type ReactNode } from "react";
import { ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";

interface Props {
  /** Going to another place gives the app a fresh start. */
  place: string;
  children: ReactNode;
}

/** Keeps the sidebar usable when a page throws, as when the server was upgraded and a page's script is gone. */
export class CrashGuard extends Component<Props, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError(error: unknown): { error: unknown } {
    return { error };
  }

  override componentDidUpdate(previous: Props): void {
    if (previous.place !== this.props.place && this.state.error) this.setState({ error: undefined });
  }

  override render(): ReactNode {
    if (!this.state.error) return this.props.children;
    return (
      <Page title="This page could not be shown">
        <ErrorNotice error={this.state.error} retry={() => location.reload()} />
      </Page>
    );
  }
}
