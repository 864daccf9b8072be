import {
  ArrowDownToLine,
  BellRing,
  Boxes,
  Cable,
  ChartLine,
  Inbox,
  KeyRound,
  Layers,
  ListChecks,
  type LucideIcon,
  Mails,
  Palette,
  ScrollText,
  Tags,
  Users,
} from "lucide-react";
import { type Permission, useMay } from "../session/permissions";

interface Section {
  heading: string;
  links: { to: string; label: string; Icon: LucideIcon; needs: Permission }[];
}

const SECTIONS: Section[] = [
  {
    heading: "",
    links: [
      { to: "/", label: "Overview", Icon: ChartLine, needs: "read" },
      { to: "/messages", label: "Messages", Icon: Mails, needs: "read" },
    ],
  },
  {
    heading: "Sending",
    links: [
      { to: "/apps", label: "Applications", Icon: Boxes, needs: "read" },
      { to: "/event-types", label: "Event types", Icon: Tags, needs: "read" },
      { to: "/inputs", label: "Inputs", Icon: Cable, needs: "readInputs" },
      { to: "/outbox", label: "Outbox", Icon: Inbox, needs: "readOutbox" },
    ],
  },
  {
    heading: "Receiving",
    links: [
      { to: "/sources", label: "Sources", Icon: ArrowDownToLine, needs: "readSources" },
      { to: "/groups", label: "Groups", Icon: Layers, needs: "readSources" },
    ],
  },
  {
    heading: "Instance",
    links: [
      { to: "/operational", label: "Operational webhooks", Icon: BellRing, needs: "manageInstance" },
      { to: "/tasks", label: "Background tasks", Icon: ListChecks, needs: "read" },
      { to: "/branding", label: "Portal branding", Icon: Palette, needs: "manageInstance" },
    ],
  },
  {
    heading: "Access",
    links: [
      { to: "/tokens", label: "Tokens", Icon: KeyRound, needs: "manageTokens" },
      { to: "/sessions", label: "Sessions", Icon: Users, needs: "manageInstance" },
      { to: "/audit", label: "Audit", Icon: ScrollText, needs: "readAudit" },
    ],
  },
];

/** Gives the navigation, with only the pages that the user may open. */
export function useSections(): Section[] {
  const may = useMay();
  return SECTIONS.map(({ heading, links }) => ({ heading, links: links.filter(({ needs }) => may(needs)) })).filter(
    ({ links }) => links.length > 0,
  );
}
