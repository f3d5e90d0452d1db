export const SLOWDOWN = 4;

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const spread = (values, unit, digits) =>
  `${median(values).toFixed(digits)} ${unit} (${Math.min(...values).toFixed(digits)} to ${Math.max(...values).toFixed(digits)})`;
