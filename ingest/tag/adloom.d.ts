interface Ad {
  creative: { type: "native" | "image" | "html"; title?: string; text?: string; image?: string; html?: string; url?: string; width?: number; height?: number };
  impression_url: string;
  view_url: string;
  click_url: string;
  impression_trackers?: string[];
  view_trackers?: string[];
  click_trackers?: string[];
}

type Params = Record<string, string | number | undefined>;

type Command = [name: string, ...args: any[]];

interface Window {
  adloom?: Command[] | { push(...commands: Command[]): void };
  __tcfapi?(command: string, version: number, listener: (data: { gdprApplies?: boolean; eventStatus?: string; tcString?: string }, success: boolean) => void): void;
  __gpp?(command: string, listener: (event: { pingData?: { signalStatus: string; gppString: string; applicableSections: number[] } }) => void): void;
}
