//! The web app in a real Chromium. `CHROME` names the browser; otherwise it is looked for on the path.

use super::{Server, eventually};
use headless_chrome::browser::tab::point::Point;
use headless_chrome::protocol::cdp::Emulation::SetDeviceMetricsOverride;
use headless_chrome::protocol::cdp::Page::AddScriptToEvaluateOnNewDocument;
use headless_chrome::{Browser, LaunchOptions, Tab};
use serde::de::DeserializeOwned;
use serde_json::json;
use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

/// Keeps the page's errors and the files that it saves.
const RECORDER: &str = r"
    window.problems = []; window.saved = {};
    console.error = (...parts) => problems.push(parts.join(' '));
    addEventListener('error', event => problems.push(event.message));
    addEventListener('securitypolicyviolation', event => problems.push(event.violatedDirective));
    const blobs = {}, create = URL.createObjectURL;
    URL.createObjectURL = blob => { const address = create(blob); blobs[address] = blob; return address; };
    HTMLAnchorElement.prototype.click = function () { saved[this.download] = blobs[this.href]; };
    window.confirm = () => true;
    window.all = selector => [...document.querySelectorAll(selector)];
";

/// Dropping it fails the test if the page logged an error.
pub struct Page {
    pub tab: Arc<Tab>,
    url: String,
    _browser: Browser,
}

impl Page {
    pub fn open(server: &Server, query: &str) -> Self {
        Self::open_with(server, query, &[])
    }

    pub fn open_with(server: &Server, query: &str, flags: &[&str]) -> Self {
        Self::open_at(&server.url, query, flags)
    }

    pub fn open_at(url: &str, query: &str, flags: &[&str]) -> Self {
        // Chromium does not start as root with its sandbox on.
        let is_root = tempfile::tempfile().unwrap().metadata().unwrap().uid() == 0;
        let quiet = ["--disable-quic", "--disable-component-update", "--no-proxy-server"];
        let options = LaunchOptions {
            sandbox: !is_root,
            window_size: Some((1440, 1000)),
            args: quiet.iter().chain(flags).map(OsStr::new).collect(),
            idle_browser_timeout: Duration::from_secs(300),
            ..LaunchOptions::default()
        };
        let browser = Browser::new(options).expect("Chromium starts; `./run test` installs it");
        let tab = browser.new_tab().unwrap();
        let recorder: AddScriptToEvaluateOnNewDocument =
            serde_json::from_value(json!({ "source": RECORDER })).unwrap();
        tab.call_method(recorder).unwrap();
        let page = Self { tab, url: url.into(), _browser: browser };
        page.visit(query);
        page
    }

    /// Loads the page anew. `query` is empty or starts with `?`.
    pub fn visit(&self, query: &str) {
        self.tab.navigate_to(&format!("{}{query}", self.url)).unwrap().wait_until_navigated().unwrap();
        self.wait_for(".masthead");
    }

    #[track_caller]
    pub fn eval<T: DeserializeOwned>(&self, expression: &str) -> T {
        let script = format!("(async () => JSON.stringify(await ({expression}) ?? null))()");
        let result = self.tab.evaluate(&script, true).unwrap();
        let text = result.value.as_ref().and_then(|value| value.as_str());
        serde_json::from_str(text.unwrap_or_else(|| panic!("{expression}: {:?}", result.description)))
            .unwrap()
    }

    #[track_caller]
    pub fn wait_until(&self, condition: &str) {
        eventually(condition, || {
            assert_eq!(self.problems(), [""; 0]);
            self.eval::<bool>(&format!("Boolean({condition})")).then_some(())
        });
    }

    /// Until the page has content, and no part of it has been waiting for some frames.
    #[track_caller]
    pub fn wait_until_loaded(&self) {
        let is_loaded = "all('main > *')[0] && !all('.skeleton, .fetching')[0]";
        self.wait_until(&format!(
            "{is_loaded} && await new Promise(done => setTimeout(() => done({is_loaded}), 150))"
        ));
    }

    #[track_caller]
    pub fn wait_for(&self, selector: &str) {
        self.wait_until(&format!("all({})[0]", json!(selector)));
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, part: &str) {
        self.wait_until(&format!(
            "all({}).some(e => e.textContent.includes({}))",
            json!(selector),
            json!(part)
        ));
    }

    /// The text of every element that matches, once there is one.
    #[track_caller]
    pub fn texts(&self, selector: &str) -> Vec<String> {
        self.wait_for(selector);
        self.eval(&format!("all({}).map(e => e.textContent)", json!(selector)))
    }

    #[track_caller]
    pub fn parameter(&self, key: &str) -> Option<String> {
        self.eval(&format!("new URLSearchParams(location.search).get({})", json!(key)))
    }

    /// Moves the mouse to shares of an element's width and height.
    #[track_caller]
    pub fn hover_at(&self, selector: &str, [across, down]: [f64; 2]) -> Point {
        self.wait_for(selector);
        let [x, y] = self.eval(&format!(
            "(e => {{ e.scrollIntoView({{ block: 'nearest' }}); const box = e.getClientRects()[0];
                      return [box.x + {across} * box.width, box.y + {down} * box.height] }})(all({})[0])",
            json!(selector)
        ));
        let point = Point { x, y };
        self.tab.move_mouse_to_point(point).unwrap();
        point
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.tab.click_point(self.hover_at(selector, [0.5, 0.5])).unwrap();
    }

    /// Clicks the first button or link within `scope` that has this text.
    #[track_caller]
    pub fn press(&self, scope: &str, text: &str) {
        let candidates = json!(format!("{scope} :is(button:enabled, a)"));
        let found = format!(
            "all({candidates}).find(e => e.checkVisibility() && e.textContent.includes({}))",
            json!(text)
        );
        self.wait_until(&found);
        self.eval::<bool>(&format!(
            "(all('[data-pressed]')[0]?.removeAttribute('data-pressed'), {found}.toggleAttribute('data-pressed'))"
        ));
        self.click("[data-pressed]");
    }

    /// Sets a field or a list, as typing or choosing would.
    #[track_caller]
    pub fn fill(&self, selector: &str, value: &str) {
        self.wait_for(selector);
        self.eval::<()>(&format!(
            "(e => {{ e.value = {}; for (const kind of ['input', 'change']) e.dispatchEvent(new Event(kind, {{ bubbles: true }})) }})(all({})[0])",
            json!(value),
            json!(selector)
        ));
    }

    #[track_caller]
    pub fn choose_file(&self, selector: &str, path: &str) {
        self.wait_for(selector);
        self.tab.find_element(selector).unwrap().set_input_files(&[path]).unwrap();
    }

    pub fn resize(&self, width: u32, height: u32) {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.tab.call_method(serde_json::from_value::<SetDeviceMetricsOverride>(metrics).unwrap()).unwrap();
    }

    pub fn key(&self, key: &str) {
        self.tab.press_key(key).unwrap();
    }

    /// Presses one of a chart's export buttons, and returns the file.
    #[track_caller]
    pub fn export(&self, chart: &str, format: &str) -> Vec<u8> {
        let file = format!("saved['{chart}.{}']", format.to_lowercase());
        self.eval::<bool>(&format!("delete {file}"));
        self.wait_until(&format!(
            "all('#{chart} canvas')[0]?.height > 0 && all('#{chart} .plot')[0].clientHeight > 0"
        ));
        self.press(&format!("#{chart} .exports"), format);
        self.wait_until(&file);
        self.eval(&format!("{file}.arrayBuffer().then(bytes => [...new Uint8Array(bytes)])"))
    }

    #[track_caller]
    pub fn svg(&self, chart: &str) -> String {
        String::from_utf8(self.export(chart, "SVG")).unwrap()
    }

    /// A chart's CSV file, without its header.
    #[track_caller]
    pub fn table(&self, chart: &str) -> Vec<Vec<String>> {
        let bytes = self.export(chart, "CSV");
        csv::Reader::from_reader(&bytes[..]).deserialize().map(Result::unwrap).collect()
    }

    fn problems(&self) -> Vec<String> {
        self.eval("window.problems ?? []")
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.problems(), [""; 0]);
        }
    }
}
