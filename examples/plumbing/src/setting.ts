/** A whole number from the environment. The default `max` is the longest wait that a timer takes. */
export function setting(name: string, usual: number, max = 2 ** 31 - 1): number {
  const value = Number(process.env[name] || usual);
  if (!Number.isInteger(value) || value < 0 || value > max)
    throw new RangeError(`${name} must be a whole number from 0 to ${max}`);
  return value;
}
