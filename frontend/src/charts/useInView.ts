import { type RefObject, useEffect, useState } from "react";

/** Whether the element is on the screen, or about to be. */
export function useInView(element: RefObject<HTMLElement | null>): boolean {
  const [inView, setInView] = useState(false);
  useEffect(() => {
    const sight = new IntersectionObserver((entries) => setInView(entries.at(-1)!.isIntersecting), {
      rootMargin: "120px",
    });
    sight.observe(element.current!);
    return () => sight.disconnect();
  }, [element]);
  return inView;
}
