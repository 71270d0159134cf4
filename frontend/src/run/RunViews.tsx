import type { ComponentType } from "react";

import { NotFound } from "../components/Pending";
import { Tabs } from "../components/Tabs";
import { BehaviourView } from "./behaviour/BehaviourView";
import { BufferView } from "./buffer/BufferView";
import { CurvesView } from "./curves/CurvesView";
import { DiagnosesView } from "./diagnoses/DiagnosesView";
import { DiagnosisCount } from "./diagnoses/DiagnosisCount";
import type { LiveRun } from "./live/liveRun";
import { FilesView } from "./records/FilesView";
import { LogView } from "./records/LogView";
import { SpecView } from "./records/SpecView";
import { WorkersView } from "./workers/WorkersView";

const VIEWS: { path: string; title: string; View: ComponentType<LiveRun> }[] = [
  { path: "", title: "Run", View: CurvesView },
  { path: "buffer", title: "Buffer", View: BufferView },
  { path: "workers", title: "Workers", View: WorkersView },
  { path: "behaviour", title: "Behaviour", View: BehaviourView },
  { path: "diagnoses", title: "Diagnoses", View: DiagnosesView },
  { path: "logs", title: "Logs", View: LogView },
  { path: "files", title: "Files", View: FilesView },
  { path: "spec", title: "Spec", View: SpecView },
];

export function RunViews({ live, tab }: { live: LiveRun; tab: string }) {
  const { run } = live;
  const shown = VIEWS.find(({ path }) => path === tab);
  const tabs = VIEWS.map(({ path, title }) => ({
    href: `/runs/${run.id}${path && `/${path}`}`,
    current: path === tab,
    label: (
      <>
        {title} {path === "diagnoses" && <DiagnosisCount run={run} />}
      </>
    ),
  }));
  return (
    <>
      <title>{[tab && shown?.title, run.name, "Paceline"].filter(Boolean).join(" · ")}</title>
      <Tabs label="Views of the run" tabs={tabs} />
      {shown ? <shown.View {...live} /> : <NotFound reason="A run has no such view." />}
    </>
  );
}
