//! Who may use the server, and what they may do.

use actix_web::cookie::{Cookie, SameSite};
use actix_web::http::header::AUTHORIZATION;
use actix_web::{HttpRequest, HttpResponse, post, web::Data};
use anyhow::{Result, ensure};
use routescope_shared::api::Role;
use subtle::ConstantTimeEq;

const LEAST_TOKEN_CHARACTERS: usize = 16;

pub struct Access {
    /// `None` on a server for this machine alone, and on a public one behind a proxy.
    pub tokens: Option<Tokens>,
    /// Nobody gets a role above this one.
    pub highest: Role,
    /// Where a reverse proxy shows the server, ending in a slash.
    pub public_url: Option<String>,
    /// Browsers share a host's cookies among its ports, so each server names its own.
    pub cookie: String,
}

pub struct Tokens {
    pub editor: String,
    pub viewer: String,
}

impl Tokens {
    /// Makes those that are not given.
    pub fn new(editor: Option<String>, viewer: Option<String>) -> Result<Self> {
        let [editor, viewer] = [editor, viewer].map(|token| token.map_or_else(random_token, checked_token));
        let (editor, viewer) = (editor?, viewer?);
        ensure!(editor != viewer, "editors and viewers need different tokens");
        Ok(Self { editor, viewer })
    }
}

/// Of 128 bits.
fn random_token() -> Result<String> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

fn checked_token(token: String) -> Result<String> {
    let is_plain = token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        is_plain && token.len() >= LEAST_TOKEN_CHARACTERS,
        "a token needs at least {LEAST_TOKEN_CHARACTERS} characters, all of them letters, digits, - or _"
    );
    Ok(token)
}

impl Access {
    /// `None` until the caller has signed in.
    pub fn role(&self, request: &HttpRequest) -> Option<Role> {
        let Some(tokens) = &self.tokens else { return Some(self.highest) };
        let given = bearer(request)
            .map(String::from)
            .or_else(|| Some(request.cookie(&self.cookie)?.value().into()))?;
        let is = |token: &str| bool::from(token.as_bytes().ct_eq(given.as_bytes()));
        is(&tokens.editor)
            .then_some(self.highest)
            .or(is(&tokens.viewer).then_some(self.highest.min(Role::Viewer)))
    }
}

fn bearer(request: &HttpRequest) -> Option<&str> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("Bearer").then_some(token.trim())
}

/// Trades a token, which the guard has checked, for a cookie that no script can read and that lasts until
/// the browser closes. Without a path it goes to this server's API alone, under any prefix.
#[post("/sign-in")]
pub async fn sign_in(access: Data<Access>, request: HttpRequest) -> HttpResponse {
    let mut response = HttpResponse::NoContent();
    if let Some(token) = bearer(&request).filter(|_| access.tokens.is_some()) {
        let is_secure = access.public_url.as_ref().is_some_and(|url| url.starts_with("https:"));
        let cookie = Cookie::build(&access.cookie, token).http_only(true).same_site(SameSite::Strict);
        response.cookie(cookie.secure(is_secure).finish());
    }
    response.finish()
}
