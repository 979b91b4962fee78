# The probe, which ../../doc.go describes.

def fail_now
  raise 'secret' # throws here
end

def variables = ENV.to_h.transform_values { it.dup.force_encoding('UTF-8') }

$variables_at_load = variables
$data_at_load = File.read('d.txt')
puts 'probe loaded'
fail_now if ENV['PROBE_LOAD'] == 'throw'
exit 3 if ENV['PROBE_LOAD'] == 'exit'

def await(file)
  sleep 0.01 until File.exist?(file)
end

def handler(context)
  request = context.request
  body = request.body.read
  file = request.headers['X-Probe-File']
  case (action = request.headers['X-Probe'])
  when 'form'
    request.body.rewind
    { a: request.POST['a'], body: [request.body.read].pack('m0') }
  when 'state'
    { variablesAtLoad: $variables_at_load, variables:, child: IO.popen(%w[/usr/bin/env -0], &:read), dataAtLoad: $data_at_load, data: File.read('d.txt') }
  when 'reply'
    order = JSON.parse(body)
    [order['status'], order['headers'], [order['body'].unpack1('m')]]
  when 'text' then 'é✓'
  when 'stream', 'cut'
    parts = Enumerator.new do |out|
      out << 'first'
      await(file)
      fail_now if action == 'cut'
      out << 'last'
    end
    [200, {}, parts]
  when 'throw' then fail_now
  when 'print' then print_to(request.headers['X-Probe-To'], body, context.logger)
  when 'hold'
    print body
    File.write("#{file}.held", '')
    await(file)
    STDOUT << body
    'held'
  when 'linger'
    Thread.new { puts 'lingering' while sleep(0.02) && File.exist?(file) }
    'started'
  when 'kill'
    File.write(file, body)
    Process.kill(:KILL, Process.pid)
  else echo(request, body)
  end
end

def print_to(to, text, logger)
  case to
  when 'stdout' then print text
  when 'stderr' then $stderr.write(text)
  when 'logger' then logger.info(text)
  when 'elsewhere' then Thread.new { print text }.join
  end
  'printed'
end

def echo(request, body)
  scheme, host = request.base_url.split('://')
  {
    method: request.request_method, target: request.fullpath, path: request.path, scheme:, host:, link: request.url,
    headers: request.headers.transform_keys(&:downcase),
    lookup: request.env["HTTP_#{request.headers['X-Probe-Lookup'].to_s.upcase.tr('-', '_')}"],
    params: request.path_parameters, body: [body].pack('m0'), proxy: ENV['HTTP_PROXY'], everything: request.env.inspect
  }
end
