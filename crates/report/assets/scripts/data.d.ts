// What the page embeds, as the crate's `Serialize` types write it. Times are in nanoseconds.

type Pair<T> = [T, T];

interface PageData {
  /** For each finding. */
  focuses: Focus[];
  trace: TraceData | null;
  convert: ConvertData | null;
  /** By the id of the view. */
  panels: Record<string, PanelData[]>;
  tensors: TensorData | null;
}

interface ConvertData {
  /** It lacks only the ranks, the times and the output. */
  command: string;
  hasAllRanks: boolean;
}

/** What a view turns to when a finding is followed. */
interface Focus {
  rank: number | null;
  region: number | null;
  range: Pair<number> | null;
  wait: Record<"lane" | "start" | "end" | "other" | "came", number> | null;
  step: number | null;
  link: Pair<number> | null;
  tensor: number | null;
  label: string | null;
}

type Follow = (focus: Focus) => void;

interface TraceData {
  regions: { rows: Region[]; leftOut: number; totalTimes: [host: number, device: number]; rankCount: number };
  timeline: TimelineData | null;
  breakdown: BreakdownData | null;
  flames: FlameData[];
  traffic: TrafficData | null;
}

interface Region {
  name: string;
  kind: number;
  source?: string;
  times: [calls: number, exclusive: number, inclusive: number] | null;
  isOnDevice: boolean;
  spread: [mean: number, most: number, rankWithMost: number, imbalance: number] | null;
}

interface TimelineData {
  origin: string;
  duration: number;
  active: Pair<number>;
  steps: [number: number, start: number, end: number][];
  lanes: LaneData[];
  lanesLeftOut: number;
}

interface LaneData {
  name: string;
  kind: "thread" | "stream" | "derived";
  rank: number | null;
  offset: number;
  callCount: number;
  calls: [sincePreviousStart: number, length: number, depth: number, region: number][];
  strip?: { start: number; pieces: [length: number, region: number, shares: number][] };
  marks: [rankWaits: MarkData[], localWaits: MarkData[], criticalPath: MarkData[]];
}

type MarkData = [sincePreviousEnd: number, length: number, percent: number, otherLane: number, lead: number];

type Times = [
  span: number,
  compute: number,
  communication: number,
  overlap: number,
  copies: number,
  idle: number,
  starved: number,
  waiting: number,
];

interface BreakdownData {
  isOfDevices: boolean;
  steps: Pair<number>[];
  ranks: { rank: number; total: Times; caused: number; steps: (Times | null)[] }[];
  rankCount: number;
}

interface FlameData {
  rank: number | null;
  isOfStreams: boolean;
  isSampled: boolean;
  total: number;
  paths: [depth: number, region: number, total: number, own: number][];
}

interface TrafficData {
  blocks: Pair<number>[];
  cells: [from: number, to: number, bytes: number, messages: number, time: number][];
  slowLinks: Pair<number>[];
  unaddressed: number;
}

interface PanelData {
  title: string;
  blocks: BlockData[];
}

type BlockData =
  | { type: "heading"; content: string }
  | { type: "text"; content: string }
  | { type: "command"; content: string }
  | { type: "sheet"; content: SheetData }
  | { type: "plot"; content: PlotData }
  | { type: "ranks"; content: RankNode[] };

interface SheetData {
  columns: [title: string, style: "number" | "id" | "text" | "name" | "share" | "change"][];
  rows: SheetLine[];
  leftOut: number;
}

interface SheetLine {
  entries: [text: string, key: number | null][];
  isNotable: boolean;
}

type PlotUnit = "time" | "bytes" | "count" | "ratio";

interface PlotData {
  x: [title: string, unit: PlotUnit];
  y: [title: string, unit: PlotUnit];
  series: SeriesData[];
}

interface SeriesData {
  name: string;
  points: Pair<number>[];
  band: Pair<number> | null;
  holds: boolean;
  isReference: boolean;
}

interface RankNode {
  ranks: string;
  isCulprit: boolean;
  text: string;
  stack: string[];
  waitsFor: number[];
}

interface TensorData {
  hasBase: boolean;
  count: number;
  stride: number;
  points: [
    order: number,
    status: TensorPoint["status"],
    texts: (number | null)[],
    rank: number | null,
    iteration: number | null,
    errors: Pair<number | null>,
    value: number | null,
  ][];
  faultsLeftOut: number;
  unmatched: SheetData | null;
  texts: string[];
}

type TensorView = Omit<TensorData, "points"> & { points: TensorPoint[] };

interface TensorPoint {
  order: number;
  status:
    | "finite"
    | "equal"
    | "close"
    | "unknown"
    | "onlyBase"
    | "onlyNew"
    | "different"
    | "shape"
    | "inf"
    | "nan";
  value: number | null;
  name: string;
  rank: number | null;
  iteration: number | null;
  line: string | null;
  code: string | null;
  layout: string | null;
  cosine: number | null;
  maxError: number | null;
}
