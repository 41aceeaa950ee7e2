import { Component, type ReactNode } from "react";
import { ErrorNotice } from "../ui/notice.tsx";
import { Page } from "../ui/page.tsx";

interface Props {
  /** Navigating to another place clears the error. */
  place: string;
  children: ReactNode;
}

/** The sidebar stays usable when a page throws, as when an upgrade has removed the page's script. */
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
