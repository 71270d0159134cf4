import { OctagonAlert, TriangleAlert } from "lucide-react";

export const SEVERITIES = {
  warning: { tone: "warning", label: "Warning", Icon: TriangleAlert },
  critical: { tone: "failure", label: "Critical", Icon: OctagonAlert },
};
