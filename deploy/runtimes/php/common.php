<?php

// What both load.php and call.php begin with. It names no superglobal: PHP fills those when it first meets them,
// and the function's variables must be set by then.

declare(strict_types=1);

namespace Fission;

// A function's own Composer autoloader puts itself first, so its versions of the libraries win.
spl_autoload_register(static function (string $class): void {
    if (preg_match('/^(GuzzleHttp|Monolog|Psr|PhpParser)\\\\/', $class)) {
        $file = LIBRARIES . '/' . strtr($class, '\\', '/') . '.php';
        // The cache's answer needs no system call.
        if (opcache_is_script_cached($file) || is_file($file)) {
            require $file;
        }
    }
});

/** Joins a text that the supervisor has spread over the variables NAME_0, NAME_1 and so on. */
function longVariable(string $name): string
{
    $text = '';
    for ($i = 0; ($part = getenv("{$name}_$i")) !== false; $i++) {
        $text .= $part;
    }
    return $text;
}

/** The error that is ending this request. */
function fatalError(): ?array
{
    $error = error_get_last();
    $fatal = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR;
    return $error && $error['type'] & $fatal ? $error : null;
}

/** Drops the output and headers that are not yet sent, and answers with a text. */
function answerInstead(int $status, string $text): void
{
    while (ob_get_level() > 0 && ob_end_clean()) {
    }
    header_remove();
    header("HTTP/1.1 $status");
    header('Content-Type: text/plain; charset=utf-8');
    echo $text;
}

// A process keeps the heap of a call for its next, and all processes take turns. So one that has grown ends after its call,
// or the idle ones would fill the container. php-cgi replaces it.
register_shutdown_function(static function (): void {
    if (memory_get_peak_usage(true) > 4 << 20) {
        posix_kill(getmypid(), SIGUSR1);
    }
});

// All that the runtime takes from the environment is read before the function's variables can change it.
define('Fission\LIBRARIES', get_cfg_var('fission.libraries'));
define('Fission\HEADERS', longVariable('FISSION_HEADERS'));
define('Fission\FORM_LENGTH', (int) getenv('FISSION_FORM_LENGTH'));
define('Fission\VARIABLES', json_decode(longVariable('FISSION_VARIABLES') ?: '{}', true));

// This empty frame tells the supervisor whose lines this process prints from now on.
file_put_contents('php://stderr', getenv('FISSION_LOG_MARK') . getenv('FISSION_CALL') . " 0\n");

if (VARIABLES !== []) {
    (static function (): void {
        foreach (VARIABLES as $name => $value) {
            putenv("$name=$value");
        }
    })();
    require __DIR__ . '/variables.php';
}
require __DIR__ . '/request.php';
