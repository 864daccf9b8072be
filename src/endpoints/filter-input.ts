export { type Filter, filterText } from "../domain/routing/filter-input.js";
