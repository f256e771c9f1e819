// A form made from a JSON Schema is a tree of fields, each with a data-kind. It
// is read as JSON text, never as values, so that no number is rounded.

const numeral = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/**
 * Returns a field's JSON, or undefined if it is left out.
 * @param {Element} field
 * @returns {string | undefined}
 */
export function read(field) {
  if (field instanceof HTMLDetailsElement && field.dataset.kind === "object" && !field.open) return undefined;
  const optional = field.hasAttribute("data-optional");
  const box = field.querySelector("input, textarea");
  const text = box instanceof HTMLInputElement || box instanceof HTMLTextAreaElement ? box.value : "";

  switch (field.getAttribute("data-kind")) {
    case "object": {
      const sparse = field.hasAttribute("data-sparse");
      const members = [...field.querySelectorAll(":scope > [data-kind]")].flatMap((member) => {
        const value = sparse && !edited(member) ? undefined : read(member);
        return value === undefined ? [] : [`${JSON.stringify(member.getAttribute("data-key"))}:${value}`];
      });
      return sparse && members.length === 0 ? undefined : `{${members}}`;
    }
    case "array": {
      const items = [...field.querySelectorAll(":scope > .item > [data-kind]")].flatMap((item) => read(item) ?? []);
      return optional && items.length === 0 ? undefined : `[${items}]`;
    }
    case "choice":
      return field.querySelector(":checked")?.getAttribute("value") ?? undefined;
    case "string":
      return optional && text === "" ? undefined : JSON.stringify(text);
    case "number":
      return checked(field, text.trim(), "a number", (text) => numeral.test(text));
    default:
      return checked(field, text.trim(), "JSON", isJSON);
  }
}

/** @param {Element} field */
function edited(field) {
  const box = field.querySelector("textarea");
  return box?.value !== box?.defaultValue;
}

/**
 * @param {Element} field
 * @param {string} text
 * @param {string} wanted
 * @param {(text: string) => boolean} fits
 */
function checked(field, text, wanted, fits) {
  if (text === "") return undefined;
  if (!fits(text)) throw new Error(`${field.getAttribute("data-key") || "The value"} must be ${wanted}.`);
  return text;
}

/** @param {string} text */
function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

let added = 0;

/**
 * Adds an item to an array's field, or removes one, if that is what the button is for.
 * @param {Element} button
 */
export function resize(button) {
  if (button.matches("[data-remove]")) button.closest(".item")?.remove();
  const template = button.previousElementSibling;
  if (!button.matches("[data-add]") || !(template instanceof HTMLTemplateElement)) return;
  const item = document.importNode(template.content, true);
  added++;
  for (const input of item.querySelectorAll("input")) input.name += `#${added}`; // its own radio groups
  const first = item.querySelector("input, textarea");
  template.before(item);
  if (first instanceof HTMLElement) first.focus();
}
