import type { Run } from "../../api/types";
import { isLanguage } from "../../terms";

type Recipes = Record<string, Record<string, string | number | null>>;

const words = (name: string | number) => String(name).replaceAll("_", " ");

/** The recipes that the run was submitted with, whatever has become of its profile since. */
export function RecipeList({ run }: { run: Run }) {
  const recipes = Object.entries(run.spec.dispatch as Recipes);
  const used = recipes.filter(([method]) => method !== "generate" || isLanguage(run.algorithm));
  return used.map(([method, recipe]) => (
    <p className="recipe" key={method}>
      <b>
        {run.dispatch_profile ? `Profile ${run.dispatch_profile}` : "Inline recipe"} · {words(method)}
      </b>
      {Object.entries(recipe).map(
        ([field, value]) =>
          value !== null && (
            <span key={field}>
              {words(field)} <em>{words(value)}</em>
            </span>
          ),
      )}
    </p>
  ));
}
