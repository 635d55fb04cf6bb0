// How numbers and kinds of error are put into words.

/** Each kind of outcome, with its colour and meaning. */
export const KINDS = {
  found: ["#23865a", "The model has it right."],
  "false alarm": ["#a8447e", "Nothing of the kind happens there."],
  "wrong label": ["#c9402f", "It is in the right place, with another class's name."],
  "poor boundaries": ["#a86a00", "It has the right class, and shares under half of the time with the action."],
  duplicate: ["#7a5cc4", "A better detection has already found that action."],
  missed: ["#5b6474", "No detection at this threshold has it right."],
};

export const share = (value) => (typeof value === "number" ? value.toFixed(3) : "–");
export const percent = (part, whole) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");
export const counted = (count, noun) => `${count.toLocaleString("en")} ${count === 1 ? noun.replace(/s$/, "") : noun}`;
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export function clock(time, decimals = 1) {
  const rounded = +time.toFixed(decimals);
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const seconds = (rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${seconds}` : `${minutes}:${seconds}`;
}

export const place = ({ start, end }) => (start === end ? `at ${clock(start, 2)}` : `${clock(start)} to ${clock(end)}`);
