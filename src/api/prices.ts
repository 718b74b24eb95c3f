export { type ModelPrice, registerPrices } from "../providers/prices.js";
