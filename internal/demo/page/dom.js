export const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}
