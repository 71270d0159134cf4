import { extent } from "d3-array";

const [WIDTH, HEIGHT, MARGIN] = [120, 30, 3];

/** The shape of a run's score, on its own scale. The figures stand beside it. */
export function Sparkline({ values }: { values: number[] }) {
  const [low = 0, high = 0] = extent(values);
  const points = values.map((value, at) => {
    const height = high > low ? (value - low) / (high - low) : 0.5;
    const x = (WIDTH * at) / (values.length - 1);
    return `${x.toFixed(1)} ${(HEIGHT - MARGIN - height * (HEIGHT - 2 * MARGIN)).toFixed(1)}`;
  });
  const line = `M${points.join("L")}`;
  return (
    <svg className="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden>
      {values.length > 1 && (
        <>
          <path className="area" d={`${line}V${HEIGHT}H0z`} />
          <path className="line" d={line} />
        </>
      )}
    </svg>
  );
}
