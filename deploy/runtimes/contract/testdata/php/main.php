<?php

// The probe, which ../../doc.go describes.

use GuzzleHttp\Psr7\FnStream;
use GuzzleHttp\Psr7\Utils;

// Without a name, getenv leaves out the names with a dot.
$variablesAtLoad = getenv() + array_filter(['dotted.and-dashed' => getenv('dotted.and-dashed')]);
$dataAtLoad = file_get_contents('d.txt');
// PHP runs this file for each call too.
if (!isset($_SERVER['HTTP_X_PROBE'])) {
    file_put_contents('php://stdout', "probe loaded\n");
}
match (getenv('PROBE_LOAD')) {
    'throw' => fail(),
    'exit' => exit(3),
    default => null,
};

function fail(): never
{
    throw new Exception('secret'); // throws here
}

function await(string $file): void
{
    while (!file_exists($file)) {
        usleep(10000);
    }
}

function parts(string $file, bool $cut): Generator
{
    yield 'first';
    await($file);
    yield $cut ? fail() : 'last';
}

function handler(array $context): mixed
{
    ['request' => $request, 'response' => $response, 'logger' => $logger] = $context;
    $body = (string) $request->getBody();
    $file = $request->getHeaderLine('X-Probe-File');
    switch ($action = $request->getHeaderLine('X-Probe')) {
        case 'form':
            return ['a' => $request->getParsedBody()['a'], 'body' => base64_encode(file_get_contents('php://input'))];
        case 'state':
            $child = proc_open(['/usr/bin/env', '-0'], [1 => ['pipe', 'w']], $pipes);
            return [
                'variablesAtLoad' => $GLOBALS['variablesAtLoad'], 'variables' => $_ENV, 'child' => stream_get_contents($pipes[1]),
                'dataAtLoad' => $GLOBALS['dataAtLoad'], 'data' => file_get_contents('d.txt'),
            ];
        case 'reply':
            $order = json_decode($body, true);
            foreach ($order['headers'] as $name => $values) {
                $response = $response->withHeader($name, $values);
            }
            return $response->withStatus($order['status'])->withBody(Utils::streamFor(base64_decode($order['body'])));
        case 'text':
            return 'é✓';
        case 'stream':
        case 'cut':
            $parts = parts($file, $action === 'cut');
            $reads = 0;
            return $response->withBody(new FnStream([
                'getSize' => fn () => null,
                'isSeekable' => fn () => false,
                'eof' => fn () => !$parts->valid(),
                'read' => function () use ($parts, &$reads) {
                    return (string) ($reads++ ? $parts->send(null) : $parts->current());
                },
            ]));
        case 'throw':
            fail();
        case 'print':
            match ($request->getHeaderLine('X-Probe-To')) {
                'stdout' => file_put_contents('php://stdout', $body),
                'stderr' => file_put_contents('php://stderr', $body),
                'logger' => $logger->info($body),
                'elsewhere' => new Fiber(fn () => print $body)->start(),
            };
            return 'printed';
        case 'hold':
            file_put_contents('php://stdout', $body);
            touch("$file.held");
            await($file);
            file_put_contents('php://stdout', $body);
            return 'held';
        case 'linger':
            exec('while [ -e ' . escapeshellarg($file) . ' ]; do sleep 0.02; echo lingering; done >&2 &');
            return 'started';
        case 'kill':
            file_put_contents($file, $body);
            posix_kill(getmypid(), 9);
    }
    $headers = [];
    foreach ($request->getHeaders() as $name => $values) {
        $headers[strtolower((string) $name)] = implode(', ', $values);
    }
    $uri = $request->getUri();
    return [
        'method' => $request->getMethod(), 'target' => $_SERVER['REQUEST_URI'], 'path' => $uri->getPath(),
        'scheme' => $uri->getScheme(), 'host' => $uri->getAuthority(), 'headers' => (object) $headers,
        'lookup' => $_SERVER['HTTP_' . strtoupper(strtr($request->getHeaderLine('X-Probe-Lookup'), '-', '_'))] ?? null,
        'link' => (string) $uri->withPath($_SERVER['PHP_SELF']),
        'params' => (object) $request->getAttributes(),
        'body' => $body === file_get_contents('php://input') ? base64_encode($body) : 'php://input differs',
        'proxy' => getenv('HTTP_PROXY') ?: $_SERVER['HTTP_PROXY'] ?? null, 'everything' => print_r([$_SERVER, getallheaders(), getenv()], true),
    ];
}
