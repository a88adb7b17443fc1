// Elements are made here and nowhere else, from text and never from markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<Omit<HTMLElementTagNameMap[Tag], "innerHTML" | "outerHTML">>} [properties]
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * The first element of a template that has this tag and, if one is given, this class.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {ParentNode} parent
 * @param {Tag} tag
 * @param {string} [className]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function part(parent, tag, className) {
  const element = parent.querySelector(className ? `${tag}.${className}` : tag);
  if (!element) throw new Error(`the template has no ${tag} ${className ?? ""}`);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (element);
}

/**
 * Fills a menu, and hides it if it leaves no choice.
 * @param {HTMLSelectElement} menu
 * @param {string[]} titles
 */
export function fillMenu(menu, titles) {
  for (const title of titles) menu.add(new Option(title));
  menu.hidden = titles.length < 2;
}

/** @param {string} background */
export function swatch(background) {
  const element = make("span", { className: "swatch" });
  element.style.background = background;
  return element;
}

/**
 * @param {HTMLElement} section
 * @param {[symbol: Node, title: string][]} entries
 */
export function fillLegend(section, entries) {
  part(section, "div", "legend").replaceChildren(...entries.map((entry) => make("span", {}, ...entry)));
}

/**
 * A bar of parts side by side.
 * @param {[share: number, background: string, title?: string][]} parts
 */
export function bar(parts) {
  const spans = parts
    .filter(([share]) => share > 0)
    .map(([share, background, title = ""]) => {
      const span = make("span", { title });
      Object.assign(span.style, { width: `${100 * share}%`, background });
      return span;
    });
  return make("div", { className: "bar" }, ...spans);
}

/**
 * Whether a text holds what was typed into a search box, in either case.
 * @param {HTMLInputElement} box
 * @returns {(text: string) => boolean}
 */
export function matcher(box) {
  const wanted = box.value.trim().toLowerCase();
  return (text) => text.toLowerCase().includes(wanted);
}

/**
 * Sentences, with what is between backticks set as code.
 * @param {string} text
 */
export function words(text) {
  const parts = text.split("`");
  return parts.length % 2 ? parts.map((part, at) => (at % 2 ? make("code", {}, part) : part)) : [text];
}
