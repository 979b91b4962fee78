<?php

// The request, and the other things that a function is given.

declare(strict_types=1);

namespace {
    /**
     * Takes the place of PHP's own, which php.ini disables: that one guesses the names from CGI's, and so turns _ into -.
     *
     * @return array<string, string>
     */
    function getallheaders(): array
    {
        $headers = [];
        foreach (explode("\n", Fission\HEADERS) as $line) {
            [$name, $value] = explode(':', $line, 2);
            $headers[$name] = $value;
        }
        return $headers;
    }

    /** @return array<string, string> */
    function apache_request_headers(): array
    {
        return getallheaders();
    }
}

namespace Fission {
    use GuzzleHttp\Psr7\LazyOpenStream;
    use GuzzleHttp\Psr7\ServerRequest;
    use GuzzleHttp\Psr7\Uri;
    use Monolog\Handler\StreamHandler;
    use Monolog\Logger;

    /** Moves into the package, names the script in $_SERVER, and takes the runtime's own variables out of that. */
    function enterPackage(string $root, string $file): void
    {
        chdir($root);
        $_SERVER['SCRIPT_FILENAME'] = $file;
        // The caller's path. From SCRIPT_NAME and PATH_INFO, /hello would become /hello/.
        $sent = (string) getenv('HTTP_X_FISSION_FULL_URL');
        $_SERVER['PHP_SELF'] = str_starts_with($sent, '/') ? explode('?', $sent, 2)[0] : getenv('SCRIPT_NAME') . getenv('PATH_INFO');
        unset($_SERVER['FISSION_FUNCTION'], $_SERVER['FISSION_CALL'], $_SERVER['FISSION_LOG_MARK'], $_SERVER['FISSION_PARAMS']);
        for ($i = 0; isset($_SERVER["FISSION_HEADERS_$i"]); $i++) {
            unset($_SERVER["FISSION_HEADERS_$i"]);
        }
    }

    /**
     * Sets the globals that code for the stock image expects.
     *
     * @param list<string> $names
     */
    function setGlobals(array $names): void
    {
        // Once one of our classes is loaded, the function could no longer have its own version of it.
        if ($names !== [] && is_file('vendor/autoload.php')) {
            require './vendor/autoload.php';
        }
        foreach ($names as $name) {
            $GLOBALS[$name] = $name === 'logger' ? logger() : request();
        }
    }

    function logger(): Logger
    {
        static $logger = new Logger('function', [new StreamHandler('php://stderr')]);
        return $logger;
    }

    function request(): ServerRequest
    {
        // These come from getenv, where the request has the last word, because the function may have changed $_SERVER.
        $uri = new Uri()
            ->withScheme(getenv('REQUEST_SCHEME'))
            ->withHost(getenv('SERVER_NAME'))
            ->withPort(min((int) getenv('SERVER_PORT'), 65535))
            ->withPath(getenv('PATH_INFO'))
            ->withQuery(getenv('QUERY_STRING'));
        $request = new ServerRequest(getenv('REQUEST_METHOD'), $uri, getallheaders(), new LazyOpenStream('php://input', 'r'), '1.1', $_SERVER)
            ->withCookieParams($_COOKIE)
            ->withQueryParams($_GET)
            ->withParsedBody($_POST)
            ->withUploadedFiles(ServerRequest::normalizeFiles($_FILES));
        // parse_str would change a name with a dot or a bracket.
        foreach (array_filter(explode('&', getenv('FISSION_PARAMS'))) as $pair) {
            $request = $request->withAttribute(...array_map(urldecode(...), explode('=', $pair, 2)));
        }
        return $request;
    }
}
