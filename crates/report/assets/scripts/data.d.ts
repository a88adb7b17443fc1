// What the page embeds, as the crate's `Serialize` types write it. Times are in nanoseconds.

type Pair<T> = [T, T];

interface PageData {
  /** For each finding. */
  focuses: Focus[];
  trace: TraceData | null;
  /** The trace, as a shell would take it. */
  paths: string | null;
  comparison: ComparisonData | null;
  tensors: TensorData | null;
}

/** What a view turns to when a finding is followed. */
interface Focus {
  rank: number | null;
  region: number | null;
  range: Pair<number> | null;
  step: number | null;
  link: Pair<number> | null;
  tensor: number | null;
  label: string | null;
}

/** What a view gives back once it is drawn. */
type Follow = (focus: Focus) => void;

interface TraceData {
  regions: { rows: Region[]; leftOut: number; totalTime: number; rankCount: number };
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
  spread: [mean: number, most: number, rankWithMost: number] | null;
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

type MarkData = [sincePreviousEnd: number, length: number, percent: number, otherLane: number];

type Times = [
  compute: number,
  hidden: number,
  exposed: number,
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

interface ComparisonData {
  isPerStep: boolean;
  regions: { name: string; calls: Pair<number>; time: Pair<number>; growth: number | null }[];
  regionCount: number;
  ranks: ({ rank: number } & Record<"compute" | "waiting" | "caused", Pair<number | null>>)[];
  rankCount: number;
  waits: Pair<number[]>;
}

interface TensorData {
  hasBase: boolean;
  count: number;
  stride: number;
  points: TensorPoint[];
  unmatched: Pair<{ count: number; names: string[] }>;
}

interface TensorPoint {
  order: number;
  status: "unpaired" | "finite" | "equal" | "close" | "different" | "shape" | "inf" | "nan";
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
