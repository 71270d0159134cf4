import { TriangleAlert } from "lucide-react";
import { Component, type ReactNode } from "react";

import { Button } from "../components/Button";
import { Placard } from "../components/Placard";

/** Shows an error in place of a blank page. The usual cause is a tab that has outlived an upgrade of the server. */
export class CrashGuard extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError = (error: Error) => ({ error });

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <Placard title="This page has stopped working" icon={TriangleAlert}>
        <p role="alert">{this.state.error.message}</p>
        <Button onClick={() => location.reload()}>Reload</Button>
      </Placard>
    );
  }
}
