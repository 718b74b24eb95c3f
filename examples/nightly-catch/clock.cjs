// Moves a process's clock forwards, so that the demo's nights fall on days of their own.
const RealDate = Date;
const now = () => RealDate.now() + Number(process.env.DAYS_AHEAD) * 24 * 60 * 60 * 1000;

globalThis.Date = class extends RealDate {
  static now = now;

  constructor(...given) {
    super(...(given.length > 0 ? given : [now()]));
  }
};
