/**
 * Makes `instanceof` accept the instances of the same class from another copy of the package, such as its CommonJS build.
 * A subclass still accepts only its own instances.
 */
export function brand(Class: { prototype: object }, name: string): void {
  const mark = Symbol.for(`hookwright.${name}`);
  Object.defineProperty(Class.prototype, mark, { value: true });
  Object.defineProperty(Class, Symbol.hasInstance, {
    value(this: object, value: unknown): boolean {
      if (this !== Class) return Function.prototype[Symbol.hasInstance].call(this, value);
      return typeof value === "object" && value !== null && mark in value;
    },
  });
}
